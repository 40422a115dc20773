openapi: 3.1.0
info:
  title: llmsim controls
  description: >-
    Script an llmsim server, steer the requests in flight, and read the journal. Every route also exists under
    /s/NAME, where it acts on that space: put the prefix in the client's base URL, or send x-llmsim-space.
  version: "1"
servers: [{url: /}]
security: [{token: []}, {}]
paths:
  /_llmsim/health:
    get:
      operationId: health
      summary: 200 whatever the scenario says
      security: []
      responses:
        "200": {description: Serving, content: {application/json: {schema: {$ref: "#/components/schemas/Health"}}}}
  /_llmsim/openapi.json:
    get:
      operationId: getOpenapi
      summary: This description
      responses:
        "200": {description: The description, content: {application/json: {schema: {type: object}}}}
        default: &refused {$ref: "#/components/responses/Refused"}
  /_llmsim/scenario:
    parameters: &in_space [{$ref: "#/components/parameters/Space"}]
    get:
      operationId: getScenario
      summary: The scenario in force
      responses:
        "200": {description: The scenario, content: {application/json: &scenario {schema: {$ref: "#/components/schemas/Scenario"}}}}
        default: *refused
    put:
      operationId: putScenario
      summary: Replace the scenario, or make a new space with it
      parameters:
        - {name: name, in: query, description: A known scenario in place of a body, schema: {type: string}}
        - {name: shared, in: query, description: "Other tests use it too, so a rule that goes unused only warns", schema: {type: boolean}}
      requestBody: {content: {application/json: *scenario, application/yaml: {schema: {type: string}}}}
      responses: &ok
        "200": {$ref: "#/components/responses/Ok"}
        default: *refused
  /_llmsim/rules:
    parameters: *in_space
    post:
      operationId: addRule
      summary: Add a rule ahead of the scenario's own
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, description: "Reply keys, with optional name, when and times"}}}
      responses:
        "200":
          description: Added
          content: {application/json: {schema: {type: object, required: [name], properties: {name: {type: string}}}}}
        default: *refused
  /_llmsim/metrics:
    parameters: *in_space
    put:
      operationId: setMetrics
      summary: Replace the scenario's `metrics` key, and keep the rest. What it leaves out is computed again
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              description: 'By series, as name or name{label="text"}: a number, "NaN", "+Inf", "-Inf", or null to hide it'
              additionalProperties: {type: [number, string, "null"]}
      responses: *ok
  /_llmsim/journal:
    parameters: *in_space
    get:
      operationId: getJournal
      summary: The exchanges, oldest first
      parameters:
        - {name: last, in: query, description: Only the newest so many, schema: &count {type: integer, minimum: 0}}
        - {name: count, in: query, description: Wait until so many have ended, schema: *count}
        - &timeout {name: timeout, in: query, description: Seconds before a 408, schema: {type: number, minimum: 0, default: 5}}
      responses:
        "200": {description: The journal, content: {application/json: {schema: {$ref: "#/components/schemas/Journal"}}}}
        default: *refused
  /_llmsim/journal/{ordinal}:
    parameters: *in_space
    get:
      operationId: getExchange
      summary: One exchange
      parameters: [&ordinal {name: ordinal, in: path, required: true, schema: *count}]
      responses:
        "200": {description: The exchange, content: {application/json: {schema: {$ref: "#/components/schemas/Exchange"}}}}
        default: *refused
  /_llmsim/journal/{ordinal}/curl:
    parameters: *in_space
    get:
      operationId: getCurl
      summary: A shell command that sends the exchange's request again, without its credentials
      parameters:
        - *ordinal
        - &journal {name: journal, in: query, description: "An overview's `journal`: 404 if there is another by now", schema: {type: string}}
        - {name: base_url, in: query, description: Where to send it. By default this server and space, schema: {type: string}}
      responses: &text
        "200":
          description: The text
          content: {application/json: {schema: {type: object, required: [text], properties: {text: {type: string}}}}}
        default: *refused
  /_llmsim/journal/{ordinal}/scenario:
    parameters: *in_space
    get:
      operationId: getReplay
      summary: A scenario in YAML that sends the exchange's reply again, without credentials
      parameters: [*ordinal, *journal]
      responses: *text
  /_llmsim/journal/{ordinal}/detail:
    parameters: *in_space
    get:
      operationId: getDetail
      summary: For the journal page. The exchange as that shows it
      parameters:
        - *ordinal
        - *journal
        - {name: pages, in: query, description: "Which page of each long text, as in sent:2,request:3", schema: {type: string}}
      responses: &for_llmsim
        "200": {description: For llmsim's own use, content: {application/json: {schema: {type: object}}}}
        default: *refused
  /_llmsim/overview:
    parameters: *in_space
    get:
      operationId: getOverview
      summary: The holds, the pause, and a line for each exchange
      parameters:
        - {name: since, in: query, description: "An earlier `now`: leave out what had ended by then", schema: {type: number, minimum: 0}}
        - {name: search, in: query, description: "Only the exchanges that have this text, in any case", schema: {type: string}}
        - {name: existing, in: query, description: "Answer 404 rather than start a space that is named for a known scenario", schema: {type: boolean}}
      responses:
        "200": {description: The overview, content: {application/json: {schema: {$ref: "#/components/schemas/Overview"}}}}
        default: *refused
  /_llmsim/spaces:
    get:
      operationId: listSpaces
      summary: The spaces' names. The root's is empty
      responses:
        "200":
          description: The names
          content:
            application/json:
              schema: {type: object, required: [spaces], properties: {spaces: &strings {type: array, items: {type: string}}}}
        default: *refused
  /_llmsim/holds/{name}:
    parameters: *in_space
    get:
      operationId: waitHeld
      summary: Wait until requests are at a hold
      parameters:
        - &name {name: name, in: path, required: true, schema: {type: string}}
        - {name: count, in: query, schema: {type: integer, minimum: 0, default: 1}}
        - *timeout
      responses:
        "200":
          description: They are there
          content: {application/json: {schema: {type: object, required: [held], properties: {held: *count}}}}
        default: *refused
  /_llmsim/holds/{name}/release:
    parameters: *in_space
    post:
      operationId: release
      summary: Open a hold, until a reset or a new scenario
      parameters: [*name]
      responses:
        "200":
          description: Open
          content: {application/json: {schema: {type: object, required: [released], properties: {released: *count}}}}
        default: *refused
  /_llmsim/pause:
    parameters: *in_space
    post:
      operationId: pause
      summary: Pause the engine, and abort or keep what is in flight
      requestBody:
        content: {application/json: {schema: {type: object, properties: {mode: {type: string, enum: [abort, keep], default: abort}}}}}
      responses: &paused
        "200": {description: The pause's mode, content: {application/json: {schema: {$ref: "#/components/schemas/Pause"}}}}
        default: *refused
  /_llmsim/resume:
    parameters: *in_space
    post: {operationId: resume, summary: End a pause, responses: *paused}
  /_llmsim/down:
    parameters: *in_space
    post:
      operationId: down
      summary: Begin an outage. Only the root can refuse, and that needs a duration
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [mode]
              additionalProperties: false
              properties:
                mode: {type: string, enum: [refuse, unhealthy, hang]}
                for: {type: [number, string, "null"], description: "Seconds, or as in 250ms, 2s and 1m"}
            example: {mode: unhealthy, for: 2s}
      responses: &down
        "200": {description: The outage's mode, content: {application/json: {schema: {$ref: "#/components/schemas/Outage"}}}}
        default: *refused
  /_llmsim/up:
    parameters: *in_space
    post: {operationId: up, summary: "End an outage, and revive a dead engine", responses: *down}
  /_llmsim/abort:
    parameters: *in_space
    post:
      operationId: abort
      summary: Abort the requests in flight
      responses:
        "200":
          description: Aborted
          content: {application/json: {schema: {type: object, required: [aborted], properties: {aborted: *count}}}}
        default: *refused
  /_llmsim/verify:
    parameters: *in_space
    get:
      operationId: verify
      summary: 409 with what would be a false green
      responses:
        "200":
          description: Nothing is amiss
          content: {application/json: {schema: {type: object, required: [problems], properties: {problems: *strings, warnings: *strings}}}}
        default: *refused
  /_llmsim/reset:
    parameters: *in_space
    post: {operationId: reset, summary: Start over with the starting scenario, responses: *ok}
  /_llmsim/case:
    parameters: *in_space
    put:
      operationId: putCase
      summary: For sweeps. Lay a scenario's failure over the answers of the scenario in force
      parameters:
        - {name: name, in: query, description: A known scenario in place of a body, schema: {type: string}}
        - &fault {name: fault, in: query, description: "Which requests get the failure: as_written, always, never, or a number", schema: {type: string}}
      requestBody: {content: {application/json: *scenario, application/yaml: {schema: {type: string}}}}
      responses: *ok
    get:
      operationId: getCase
      summary: For sweeps. Whether the traffic met the case, and the scenario that repeats it
      responses: *for_llmsim
  /_llmsim/trial:
    parameters: *in_space
    put:
      operationId: beginTrial
      summary: For check. Begin to watch one call of the code under test
      parameters: [*fault, {name: timeout, in: query, description: The seconds that the code has, schema: {type: number, minimum: 0}}]
      responses: *for_llmsim
    get: {operationId: getTrial, summary: For check. The requests of that call so far, responses: *for_llmsim}
    delete:
      operationId: endTrial
      summary: For check. Wait for those requests to end, and stop watching
      parameters: [{name: timeout, in: query, description: Seconds to wait, schema: {type: number, minimum: 0}}]
      responses: *for_llmsim
  /s/{name}:
    delete:
      operationId: removeSpace
      summary: Remove a space
      parameters:
        - *name
        - {name: end_test, in: query, description: Keep its clients' retries from a later space of this name, schema: {type: boolean}}
      responses: *ok

components:
  securitySchemes:
    token: {type: apiKey, in: header, name: x-llmsim-token, description: The server's --control-token}
  parameters:
    Space: {name: x-llmsim-space, in: header, description: The space to act on, schema: {type: string}}
  responses:
    Ok:
      description: Done
      content: {application/json: {schema: {type: object, required: [status], properties: {status: {type: string}}}}}
    Refused:
      description: 400 a mistake, 401 no token, 403 another origin, 404 no such thing, 408 a wait timed out, 409 a false green
      content: {application/json: {schema: {$ref: "#/components/schemas/Refusal"}}}
  schemas:
    Health:
      type: object
      required: [status, version]
      properties: {status: &string {type: string}, version: *string}
    Refusal:
      type: object
      required: [error]
      properties: {error: *string, mistakes: *strings, problems: *strings, warnings: *strings}
    Scenario: {type: object, description: "`llmsim schema` prints its JSON Schema", additionalProperties: true}
    Pause:
      type: object
      required: [paused]
      properties: {paused: &maybe_string {type: [string, "null"]}}
    Outage:
      type: object
      required: [down]
      properties: {down: *maybe_string}
    Journal:
      type: object
      required: [exchanges, dropped]
      properties:
        exchanges: {type: array, items: {$ref: "#/components/schemas/Exchange"}}
        dropped: *count
    Exchange:
      type: object
      required: [ordinal, protocol, rule, unmatched, status, ended, started, duration, unfired, truncated, request, truth, reported, problems, marks, frames, sent]
      properties:
        ordinal: *count
        protocol: {type: [string, "null"], description: Null on a route that generates nothing}
        replica: {type: [string, "null"], description: The server's --replica}
        rule: *maybe_string
        unmatched: &boolean {type: boolean}
        http_version: {enum: ["1.0", "1.1", "2"]}
        tls: *boolean
        connection: {type: integer, description: The number of the connection that it came on}
        reused: {type: boolean, description: Another request had come on that connection}
        status: &maybe_count {type: [integer, "null"]}
        ended: &ended {$ref: "#/components/schemas/Ended"}
        started: &time {type: number, description: The server's monotonic clock in seconds}
        duration: {type: [number, "null"]}
        unfired: *strings
        truncated: *boolean
        request: {$ref: "#/components/schemas/Request"}
        truth: {$ref: "#/components/schemas/Truth"}
        reported: &reported {$ref: "#/components/schemas/Reported"}
        problems: &problems {type: array, items: {$ref: "#/components/schemas/Problem"}}
        marks: {type: array, items: {$ref: "#/components/schemas/Mark"}}
        frames: {type: array, items: {$ref: "#/components/schemas/Frame"}}
        sent: {type: string, description: The body as text before any gzip}
        sent_bytes: {type: string, description: The exact bytes in base64 where they differ from `sent`}
        decoded: {type: boolean, description: Present if the frames are binary and `sent` has a readable line for each}
    Ended: {type: string, enum: [clean, close, reset, client_left, open]}
    Request:
      type: object
      required: [method, path, headers, body]
      properties:
        method: *string
        path: *string
        headers: {type: object, additionalProperties: *string}
        body: {description: Parsed if it is JSON and else text}
        prompt: {type: string, description: What `when.contains` sees. Only a generation request that parsed has this and the rest}
        system: *string
        messages: {type: array, items: {$ref: "#/components/schemas/Message"}}
        tools: {type: array, items: {$ref: "#/components/schemas/Tool"}}
        max_tokens: *maybe_count
    Message:
      type: object
      required: [role, text, tool_calls, tool_call_id, tool_name]
      properties:
        role: *string
        text: *string
        tool_calls: {type: array, items: {$ref: "#/components/schemas/EchoedCall"}}
        tool_call_id: *maybe_string
        tool_name: *maybe_string
    EchoedCall:
      type: object
      required: [id, name, arguments]
      properties: {id: *string, name: *string, arguments: {description: Parsed if they are JSON and else text}}
    Tool:
      type: object
      required: [name, description, schema]
      properties: {name: *string, description: *string, schema: {description: Of its arguments. Null for the API's own tools}}
    Truth:
      type: object
      required: [reason, tokens, tokens_reached, reasoning_tokens, max_tokens, text, reasoning, tool_calls, complete]
      properties:
        reason: {type: [string, "null"], description: "stop, length, tool_calls, pause_turn or abort. Null if nothing was generated"}
        tokens: *count
        tokens_reached: *count
        reasoning_tokens: *count
        cached_tokens: *count
        weight_versions: {type: array, items: {$ref: "#/components/schemas/VersionSpan"}}
        max_tokens: *maybe_count
        text: *string
        reasoning: *string
        refusal: *string
        tool_calls: {type: array, items: {$ref: "#/components/schemas/ToolCall"}}
        shortened: {type: boolean, description: "Only there if true. The truth is too long for the journal, so some text has only its start"}
        complete: *boolean
        choices: {type: array, items: {$ref: "#/components/schemas/Truth"}}
    VersionSpan:
      type: object
      description: The tokens that one version of the weights generated
      required: [version, start, end]
      properties: {version: *string, start: *count, end: *count}
    ToolCall:
      type: object
      required: [name, arguments]
      properties: {name: *string, arguments: *string}
    Reported:
      type: object
      required: [finish_reason, completion_tokens]
      properties: {finish_reason: *maybe_string, completion_tokens: *maybe_count}
    Problem:
      type: object
      required: [kind, message, choice]
      properties: {kind: *string, message: *string, choice: *maybe_count}
    Mark:
      type: object
      required: [what, time, frames]
      properties: {what: *string, time: *time, frames: *count}
    Frame:
      type: object
      required: [kinds, time, size, event]
      properties: {kinds: *strings, time: *time, size: *count, event: *maybe_string}
    Overview:
      type: object
      required: [now, server, journal, oldest, dropped, paused, down, holds, strays, exchanges]
      properties:
        now: *time
        server: {type: string, description: It changes when the server restarts}
        journal: {type: string, description: It also changes when the space is reset or made anew}
        strays: {type: array, items: *string, description: Notes on the last five requests that the journal does not list}
        oldest: {type: [number, "null"], description: When the oldest exchange that is kept started}
        dropped: *count
        paused: *maybe_string
        down: *maybe_string
        holds: {type: object, additionalProperties: *count}
        exchanges: {type: array, items: {$ref: "#/components/schemas/Brief"}}
    Brief:
      type: object
      required: [ordinal, started, method, path, model, prompt, hold, rule, status, ended, frames, truth, reported, problems, flags]
      properties:
        ordinal: *count
        started: *time
        method: *string
        path: *string
        model: *maybe_string
        prompt: {type: [string, "null"], description: The start of the prompt or of the last user message}
        hold: {type: [string, "null"], description: The hold at which it waits}
        rule: *maybe_string
        status: *maybe_count
        ended: *ended
        frames: *count
        truth: {type: object, required: [reason, tokens], properties: {reason: *maybe_string, tokens: *count}}
        reported: *reported
        problems: *problems
        flags: *strings
