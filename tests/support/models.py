"""The maps of a rule."""

from llmsim.scenario import delivery, output, schema

MODELS = [
    schema.Rule,
    schema.When,
    delivery.FrameStyle,
    delivery.Timing,
    delivery.Wire,
    delivery.Http,
    delivery.Usage,
    output.ServerTool,
    output.ToolCall,
]
