"""The environment that has the SDKs and agent frameworks, and what keeps such libraries from calling home."""

from e2e.installing import python_packages
from e2e.running import ROOT

PACKAGES = [
    "pydantic-ai-slim[openai,anthropic]==2.82.0",
    "langchain==1.7.1",
    "langchain-openai==1.8.11",
    "langchain-anthropic==1.9.3",
    "pytest==9.2.0",
    # What is found depends on these as much.
    "langchain-core==1.9.6",
    "langgraph==1.3.6",
    "openai==3.76.1",
    "anthropic==2.25.0",
]
OFFLINE = {
    "LANGSMITH_TRACING": "false",
    "LANGSMITH_TRACING_V2": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "LOGFIRE_SEND_TO_LOGFIRE": "false",
    "OTEL_SDK_DISABLED": "true",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_TELEMETRY": "False",
}


def frameworks_python():
    return python_packages("agents", *PACKAGES, "--editable", str(ROOT)) / "python"
