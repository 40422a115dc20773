version: 1
rules:
  - name: exchange 1
    when:
      method: POST
      path: /v1/chat/completions
      body:
        /model: sim-model
        /messages: [{role: user, content: Hello}]
        /stream: false
      exact: true
    http:
      status: 200
      headers: {date: "Thu, 01 Jan 2026 00:00:00 GMT", server: uvicorn, content-type: application/json}
      body: "{\"id\":\"chatcmpl-8fc7e69114dd3579\",\"object\":\"chat.completion\",\"created\":1767225600,\"model\":\"sim-model\",\"choices\":[{\"index\":0,\"message\":{\"role\":\"assistant\",\"content\":\"Café ☕ soon\",\"refusal\":null,\"audio\":null,\"function_call\":null,\"reasoning\":null},\"logprobs\":null,\"finish_reason\":\"stop\",\"stop_reason\":null,\"token_ids\":null,\"routed_experts\":null,\"weight_versions\":null}],\"service_tier\":null,\"system_fingerprint\":\"vllm-0.35.0-7a170486\",\"usage\":{\"prompt_tokens\":1,\"total_tokens\":4,\"completion_tokens\":3,\"completion_tokens_details\":null},\"prompt_logprobs\":null,\"prompt_token_ids\":null,\"prompt_text\":null,\"kv_transfer_params\":null,\"ec_transfer_params\":null,\"metrics\":null}"
  - name: exchange 2
    when:
      method: POST
      path: /v1/chat/completions
      body:
        /model: sim-model
        /messages: [{role: user, content: Hello}]
        /stream: true
        /stream_options: {include_usage: true}
      exact: true
    http:
      status: 200
      headers:
        date: "Thu, 01 Jan 2026 00:00:00 GMT"
        server: uvicorn
        content-type: "text/event-stream; charset=utf-8"
      body:
        - |+
          data: {"id":"chatcmpl-f3dffcadec683c38","object":"chat.completion.chunk","created":1767225600,"model":"sim-model","choices":[{"index":0,"delta":{"role":"assistant","content":""},"logprobs":null,"finish_reason":null}],"prompt_token_ids":null,"prompt_text":null}

        - |+
          data: {"id":"chatcmpl-f3dffcadec683c38","object":"chat.completion.chunk","created":1767225600,"model":"sim-model","choices":[{"index":0,"delta":{"content":"Café"},"logprobs":null,"finish_reason":null,"token_ids":null}],"kv_transfer_params":null}

        - |+
          data: {"id":"chatcmpl-f3dffcadec683c38","object":"chat.completion.chunk","created":1767225600,"model":"sim-model","choices":[{"index":0,"delta":{"content":" ☕"},"logprobs":null,"finish_reason":null,"token_ids":null}],"kv_transfer_params":null}

        - |+
          data: {"id":"chatcmpl-f3dffcadec683c38","object":"chat.completion.chunk","created":1767225600,"model":"sim-model","choices":[{"index":0,"delta":{"content":" soon"},"logprobs":null,"finish_reason":null,"token_ids":null}],"kv_transfer_params":null}

        - |+
          data: {"id":"chatcmpl-f3dffcadec683c38","object":"chat.completion.chunk","created":1767225600,"model":"sim-model","choices":[{"index":0,"delta":{"content":""},"logprobs":null,"finish_reason":"stop","stop_reason":null,"token_ids":null,"weight_versions":null}],"kv_transfer_params":null}

        - |+
          data: {"id":"chatcmpl-f3dffcadec683c38","object":"chat.completion.chunk","created":1767225600,"model":"sim-model","choices":[],"usage":{"prompt_tokens":1,"total_tokens":4,"completion_tokens":3},"system_fingerprint":"vllm-0.35.0-7a170486"}

        - |+
          data: [DONE]

  - name: exchange 3
    when:
      method: POST
      path: /v1/completions
      body: {/model: sim-model, /prompt: Hello, /stream: false}
      exact: true
    http:
      status: 200
      headers: {date: "Thu, 01 Jan 2026 00:00:00 GMT", server: uvicorn, content-type: application/json}
      body: "{\"id\":\"cmpl-e7b5e0dd1311ff1c\",\"object\":\"text_completion\",\"created\":1767225600,\"model\":\"sim-model\",\"choices\":[{\"index\":0,\"text\":\"Café ☕ soon\",\"logprobs\":null,\"finish_reason\":\"stop\",\"stop_reason\":null,\"token_ids\":null,\"prompt_logprobs\":null,\"prompt_token_ids\":null,\"routed_experts\":null,\"weight_versions\":null}],\"service_tier\":null,\"system_fingerprint\":\"vllm-0.35.0-7a170486\",\"usage\":{\"prompt_tokens\":1,\"total_tokens\":4,\"completion_tokens\":3,\"completion_tokens_details\":null},\"kv_transfer_params\":null,\"ec_transfer_params\":null,\"metrics\":null}"
  - name: exchange 4
    when:
      method: POST
      path: /v1/completions
      body: {/model: sim-model, /prompt: Hello, /stream: true, /stream_options: {include_usage: true}}
      exact: true
    http:
      status: 200
      headers:
        date: "Thu, 01 Jan 2026 00:00:00 GMT"
        server: uvicorn
        content-type: "text/event-stream; charset=utf-8"
      body:
        - |+
          data: {"id":"cmpl-c1fd7074954949ab","object":"text_completion","created":1767225600,"model":"sim-model","choices":[{"index":0,"text":"Café","logprobs":null,"finish_reason":null,"stop_reason":null,"prompt_token_ids":null,"token_ids":null,"weight_versions":null}],"kv_transfer_params":null}

        - |+
          data: {"id":"cmpl-c1fd7074954949ab","object":"text_completion","created":1767225600,"model":"sim-model","choices":[{"index":0,"text":" ☕","logprobs":null,"finish_reason":null,"stop_reason":null,"prompt_token_ids":null,"token_ids":null,"weight_versions":null}],"kv_transfer_params":null}

        - |+
          data: {"id":"cmpl-c1fd7074954949ab","object":"text_completion","created":1767225600,"model":"sim-model","choices":[{"index":0,"text":" soon","logprobs":null,"finish_reason":null,"stop_reason":null,"prompt_token_ids":null,"token_ids":null,"weight_versions":null}],"kv_transfer_params":null}

        - |+
          data: {"id":"cmpl-c1fd7074954949ab","object":"text_completion","created":1767225600,"model":"sim-model","choices":[{"index":0,"text":"","logprobs":null,"finish_reason":"stop","stop_reason":null,"prompt_token_ids":null,"token_ids":null,"weight_versions":null}],"kv_transfer_params":null}

        - |+
          data: {"id":"cmpl-c1fd7074954949ab","object":"text_completion","created":1767225600,"model":"sim-model","choices":[],"usage":{"prompt_tokens":1,"total_tokens":4,"completion_tokens":3},"system_fingerprint":"vllm-0.35.0-7a170486"}

        - |+
          data: [DONE]

  - name: exchange 5
    when:
      method: POST
      path: /v1/messages
      body:
        /model: sim-model
        /max_tokens: 4096
        /messages: [{role: user, content: Hello}]
        /stream: false
      exact: true
    http:
      status: 200
      headers: {date: "Thu, 01 Jan 2026 00:00:00 GMT", server: uvicorn, content-type: application/json}
      body: "{\"model\":\"sim-model\",\"id\":\"msg_01OUslH5YY7UQotWGqQqfRKK\",\"type\":\"message\",\"role\":\"assistant\",\"content\":[{\"type\":\"text\",\"text\":\"Café ☕ soon\"}],\"stop_reason\":\"end_turn\",\"stop_sequence\":null,\"stop_details\":null,\"usage\":{\"input_tokens\":1,\"cache_creation_input_tokens\":0,\"cache_read_input_tokens\":0,\"cache_creation\":{\"ephemeral_5m_input_tokens\":0,\"ephemeral_1h_input_tokens\":0},\"output_tokens\":3,\"service_tier\":\"standard\",\"inference_geo\":\"global\"}}"
  - name: exchange 6
    when:
      method: POST
      path: /v1/messages
      body:
        /model: sim-model
        /max_tokens: 4096
        /messages: [{role: user, content: Hello}]
        /stream: true
      exact: true
    http:
      status: 200
      headers:
        date: "Thu, 01 Jan 2026 00:00:00 GMT"
        server: uvicorn
        content-type: "text/event-stream; charset=utf-8"
      body:
        - |+
          event: message_start
          data: {"type":"message_start","message":{"model":"sim-model","id":"msg_01a39DMtAKQAfnweRTbh2kla","type":"message","role":"assistant","content":[],"stop_reason":null,"stop_sequence":null,"stop_details":null,"usage":{"input_tokens":1,"cache_creation_input_tokens":0,"cache_read_input_tokens":0,"cache_creation":{"ephemeral_5m_input_tokens":0,"ephemeral_1h_input_tokens":0},"output_tokens":1,"service_tier":"standard","inference_geo":"global"}}}

        - |+
          event: content_block_start
          data: {"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}

        - |+
          event: content_block_delta
          data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"Café"}}

        - |+
          event: content_block_delta
          data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":" ☕"}}

        - |+
          event: content_block_delta
          data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":" soon"}}

        - |+
          event: content_block_stop
          data: {"type":"content_block_stop","index":0}

        - |+
          event: message_delta
          data: {"type":"message_delta","delta":{"stop_reason":"end_turn","stop_sequence":null,"stop_details":null},"usage":{"input_tokens":1,"cache_creation_input_tokens":0,"cache_read_input_tokens":0,"output_tokens":3}}

        - |+
          event: message_stop
          data: {"type":"message_stop"}

  - name: exchange 7
    when:
      method: POST
      path: /v1/responses
      body: {/model: sim-model, /input: Hello, /stream: false}
      exact: true
    http:
      status: 200
      headers: {date: "Thu, 01 Jan 2026 00:00:00 GMT", server: uvicorn, content-type: application/json}
      body: "{\n  \"id\": \"resp_d3284da786a4b281ab5fe052bf5c832f0f8b5f4a5de2074b4d\",\n  \"object\": \"response\",\n  \"created_at\": 1767225600,\n  \"status\": \"completed\",\n  \"background\": false,\n  \"completed_at\": 1767225600,\n  \"error\": null,\n  \"frequency_penalty\": 0.0,\n  \"incomplete_details\": null,\n  \"instructions\": null,\n  \"max_output_tokens\": null,\n  \"max_tool_calls\": null,\n  \"model\": \"sim-model\",\n  \"moderation\": null,\n  \"output\": [\n    {\n      \"id\": \"msg_cdcc0a97aef18cac0d9af375392cc622356e5dc443ccecea68\",\n      \"type\": \"message\",\n      \"status\": \"completed\",\n      \"content\": [\n        {\n          \"type\": \"output_text\",\n          \"annotations\": [],\n          \"logprobs\": [],\n          \"text\": \"Caf\\u00e9 \\u2615 soon\"\n        }\n      ],\n      \"role\": \"assistant\"\n    }\n  ],\n  \"parallel_tool_calls\": true,\n  \"presence_penalty\": 0.0,\n  \"previous_response_id\": null,\n  \"prompt_cache_key\": null,\n  \"prompt_cache_retention\": null,\n  \"reasoning\": {\n    \"context\": null,\n    \"effort\": null,\n    \"summary\": null\n  },\n  \"safety_identifier\": null,\n  \"service_tier\": \"default\",\n  \"store\": true,\n  \"temperature\": 1.0,\n  \"text\": {\n    \"format\": {\n      \"type\": \"text\"\n    },\n    \"verbosity\": \"medium\"\n  },\n  \"tool_choice\": \"auto\",\n  \"tool_usage\": null,\n  \"tools\": [],\n  \"top_logprobs\": 0,\n  \"top_p\": 1.0,\n  \"truncation\": \"disabled\",\n  \"usage\": {\n    \"input_tokens\": 1,\n    \"input_tokens_details\": {\n      \"cache_write_tokens\": 0,\n      \"cached_tokens\": 0\n    },\n    \"output_tokens\": 3,\n    \"output_tokens_details\": {\n      \"reasoning_tokens\": 0\n    },\n    \"total_tokens\": 4\n  },\n  \"user\": null,\n  \"metadata\": {}\n}"
  - name: exchange 8
    when:
      method: POST
      path: /v1/responses
      body: {/model: sim-model, /input: Hello, /stream: true}
      exact: true
    http:
      status: 200
      headers:
        date: "Thu, 01 Jan 2026 00:00:00 GMT"
        server: uvicorn
        content-type: "text/event-stream; charset=utf-8"
      body:
        - |+
          event: response.created
          data: {"type":"response.created","response":{"id":"resp_a12f5d80080b1820836e0048cc57daee1e85f99de091c9ef0f","object":"response","created_at":1767225600,"status":"in_progress","background":false,"completed_at":null,"error":null,"frequency_penalty":0.0,"incomplete_details":null,"instructions":null,"max_output_tokens":null,"max_tool_calls":null,"model":"sim-model","moderation":null,"output":[],"parallel_tool_calls":true,"presence_penalty":0.0,"previous_response_id":null,"prompt_cache_key":null,"prompt_cache_retention":null,"reasoning":{"context":null,"effort":null,"summary":null},"safety_identifier":null,"service_tier":"default","store":true,"temperature":1.0,"text":{"format":{"type":"text"},"verbosity":"medium"},"tool_choice":"auto","tool_usage":null,"tools":[],"top_logprobs":0,"top_p":1.0,"truncation":"disabled","usage":null,"user":null,"metadata":{}},"sequence_number":0}

        - |+
          event: response.in_progress
          data: {"type":"response.in_progress","response":{"id":"resp_a12f5d80080b1820836e0048cc57daee1e85f99de091c9ef0f","object":"response","created_at":1767225600,"status":"in_progress","background":false,"completed_at":null,"error":null,"frequency_penalty":0.0,"incomplete_details":null,"instructions":null,"max_output_tokens":null,"max_tool_calls":null,"model":"sim-model","moderation":null,"output":[],"parallel_tool_calls":true,"presence_penalty":0.0,"previous_response_id":null,"prompt_cache_key":null,"prompt_cache_retention":null,"reasoning":{"context":null,"effort":null,"summary":null},"safety_identifier":null,"service_tier":"default","store":true,"temperature":1.0,"text":{"format":{"type":"text"},"verbosity":"medium"},"tool_choice":"auto","tool_usage":null,"tools":[],"top_logprobs":0,"top_p":1.0,"truncation":"disabled","usage":null,"user":null,"metadata":{}},"sequence_number":1}

        - |+
          event: response.output_item.added
          data: {"type":"response.output_item.added","item":{"id":"msg_7c846c37e1b70ba3ccb38c035d9eab63069f1cd095f032d481","type":"message","status":"in_progress","content":[],"role":"assistant"},"output_index":0,"sequence_number":2}

        - |+
          event: response.content_part.added
          data: {"type":"response.content_part.added","content_index":0,"item_id":"msg_7c846c37e1b70ba3ccb38c035d9eab63069f1cd095f032d481","output_index":0,"part":{"type":"output_text","annotations":[],"logprobs":[],"text":""},"sequence_number":3}

        - |+
          event: response.output_text.delta
          data: {"type":"response.output_text.delta","content_index":0,"delta":"Café","item_id":"msg_7c846c37e1b70ba3ccb38c035d9eab63069f1cd095f032d481","logprobs":[],"output_index":0,"sequence_number":4}

        - |+
          event: response.output_text.delta
          data: {"type":"response.output_text.delta","content_index":0,"delta":" ☕","item_id":"msg_7c846c37e1b70ba3ccb38c035d9eab63069f1cd095f032d481","logprobs":[],"output_index":0,"sequence_number":5}

        - |+
          event: response.output_text.delta
          data: {"type":"response.output_text.delta","content_index":0,"delta":" soon","item_id":"msg_7c846c37e1b70ba3ccb38c035d9eab63069f1cd095f032d481","logprobs":[],"output_index":0,"sequence_number":6}

        - |+
          event: response.output_text.done
          data: {"type":"response.output_text.done","content_index":0,"item_id":"msg_7c846c37e1b70ba3ccb38c035d9eab63069f1cd095f032d481","logprobs":[],"output_index":0,"sequence_number":7,"text":"Café ☕ soon"}

        - |+
          event: response.content_part.done
          data: {"type":"response.content_part.done","content_index":0,"item_id":"msg_7c846c37e1b70ba3ccb38c035d9eab63069f1cd095f032d481","output_index":0,"part":{"type":"output_text","annotations":[],"logprobs":[],"text":"Café ☕ soon"},"sequence_number":8}

        - |+
          event: response.output_item.done
          data: {"type":"response.output_item.done","item":{"id":"msg_7c846c37e1b70ba3ccb38c035d9eab63069f1cd095f032d481","type":"message","status":"completed","content":[{"type":"output_text","annotations":[],"logprobs":[],"text":"Café ☕ soon"}],"role":"assistant"},"output_index":0,"sequence_number":9}

        - |+
          event: response.completed
          data: {"type":"response.completed","response":{"id":"resp_a12f5d80080b1820836e0048cc57daee1e85f99de091c9ef0f","object":"response","created_at":1767225600,"status":"completed","background":false,"completed_at":1767225600,"error":null,"frequency_penalty":0.0,"incomplete_details":null,"instructions":null,"max_output_tokens":null,"max_tool_calls":null,"model":"sim-model","moderation":null,"output":[{"id":"msg_7c846c37e1b70ba3ccb38c035d9eab63069f1cd095f032d481","type":"message","status":"completed","content":[{"type":"output_text","annotations":[],"logprobs":[],"text":"Café ☕ soon"}],"role":"assistant"}],"parallel_tool_calls":true,"presence_penalty":0.0,"previous_response_id":null,"prompt_cache_key":null,"prompt_cache_retention":null,"reasoning":{"context":null,"effort":null,"summary":null},"safety_identifier":null,"service_tier":"default","store":true,"temperature":1.0,"text":{"format":{"type":"text"},"verbosity":"medium"},"tool_choice":"auto","tool_usage":null,"tools":[],"top_logprobs":0,"top_p":1.0,"truncation":"disabled","usage":{"input_tokens":1,"input_tokens_details":{"cache_write_tokens":0,"cached_tokens":0},"output_tokens":3,"output_tokens_details":{"reasoning_tokens":0},"total_tokens":4},"user":null,"metadata":{}},"sequence_number":10}

  - name: exchange 9
    when:
      method: POST
      path: /generate
      body: {/text: Hello, /sampling_params: {}, /stream: false}
      exact: true
    http:
      status: 200
      headers: {date: "Thu, 01 Jan 2026 00:00:00 GMT", server: uvicorn, content-type: application/json}
      body: "{\"text\":\"Café ☕ soon\",\"output_ids\":[1500279217,317527861,1972200513],\"meta_info\":{\"id\":\"13908aa632eafbbbfb54f30d65a8860a\",\"finish_reason\":{\"type\":\"stop\",\"matched\":2},\"prompt_tokens\":1,\"weight_version\":\"default\",\"num_retractions\":0,\"storage_prefetch_wait\":0.0,\"storage_staging_wait\":0.0,\"forward_entry_time\":1767225600.0,\"prefill_finished_time\":1767225600.0,\"queue_time\":0.0,\"reasoning_tokens\":0,\"completion_tokens\":3,\"cached_tokens\":0,\"weight_versions\":[{\"version\":\"default\",\"start\":0,\"end\":3}],\"cached_tokens_details\":{\"device\":0,\"host\":0},\"dp_rank\":null,\"e2e_latency\":0.0,\"request_received_ts\":1767225600.0,\"first_token_latency\":0.0,\"api_server_dispatch_finish_ts\":1767225600.0,\"request_finished_ts\":1767225600.0,\"decode_throughput\":0.0,\"response_sent_to_client_ts\":1767225600.0}}"
  - name: exchange 10
    when:
      method: POST
      path: /generate
      body: {/text: Hello, /sampling_params: {}, /stream: true}
      exact: true
    http:
      status: 200
      headers:
        date: "Thu, 01 Jan 2026 00:00:00 GMT"
        server: uvicorn
        content-type: "text/event-stream; charset=utf-8"
      body:
        - |+
          data: {"text":"Café","output_ids":[1500279217],"meta_info":{"id":"731275b01c703a393f29dcb83eae7b6f","finish_reason":null,"prompt_tokens":1,"weight_version":"default","num_retractions":0,"storage_prefetch_wait":0.0,"storage_staging_wait":0.0,"forward_entry_time":1767225600.0,"prefill_finished_time":1767225600.0,"queue_time":0.0,"reasoning_tokens":0,"completion_tokens":1,"cached_tokens":0,"cached_tokens_details":{"device":0,"host":0},"dp_rank":null,"response_sent_to_client_ts":1767225600.0}}

        - |+
          data: {"text":"Café ☕","output_ids":[1500279217,317527861],"meta_info":{"id":"731275b01c703a393f29dcb83eae7b6f","finish_reason":null,"prompt_tokens":1,"weight_version":"default","num_retractions":0,"storage_prefetch_wait":0.0,"storage_staging_wait":0.0,"forward_entry_time":1767225600.0,"prefill_finished_time":1767225600.0,"queue_time":0.0,"reasoning_tokens":0,"completion_tokens":2,"cached_tokens":0,"cached_tokens_details":{"device":0,"host":0},"dp_rank":null}}

        - |+
          data: {"text":"Café ☕ soon","output_ids":[1500279217,317527861,1972200513],"meta_info":{"id":"731275b01c703a393f29dcb83eae7b6f","finish_reason":null,"prompt_tokens":1,"weight_version":"default","num_retractions":0,"storage_prefetch_wait":0.0,"storage_staging_wait":0.0,"forward_entry_time":1767225600.0,"prefill_finished_time":1767225600.0,"queue_time":0.0,"reasoning_tokens":0,"completion_tokens":3,"cached_tokens":0,"cached_tokens_details":{"device":0,"host":0},"dp_rank":null}}

        - |+
          data: {"text":"Café ☕ soon","output_ids":[1500279217,317527861,1972200513],"meta_info":{"id":"731275b01c703a393f29dcb83eae7b6f","finish_reason":{"type":"stop","matched":2},"prompt_tokens":1,"weight_version":"default","num_retractions":0,"storage_prefetch_wait":0.0,"storage_staging_wait":0.0,"forward_entry_time":1767225600.0,"prefill_finished_time":1767225600.0,"queue_time":0.0,"reasoning_tokens":0,"completion_tokens":3,"cached_tokens":0,"weight_versions":[{"version":"default","start":0,"end":3}],"cached_tokens_details":{"device":0,"host":0},"dp_rank":null,"e2e_latency":0.0,"request_received_ts":1767225600.0,"first_token_latency":0.0,"api_server_dispatch_finish_ts":1767225600.0,"response_sent_to_client_ts":1767225600.0,"request_finished_ts":1767225600.0,"decode_throughput":0.0}}

        - |+
          data: [DONE]

  - name: exchange 11
    when: {method: GET, path: /v1/models}
    http:
      status: 200
      headers: {date: "Thu, 01 Jan 2026 00:00:00 GMT", server: uvicorn, content-type: application/json}
      body: "{\"object\":\"list\",\"data\":[{\"id\":\"sim-model\",\"object\":\"model\",\"created\":1767225600,\"owned_by\":\"vllm\",\"root\":\"sim-model\",\"parent\":null,\"max_model_len\":131072,\"permission\":[{\"id\":\"modelperm-0a4b8bfb6ca3d85c\",\"object\":\"model_permission\",\"created\":1767225600,\"allow_create_engine\":false,\"allow_sampling\":true,\"allow_logprobs\":true,\"allow_search_indices\":false,\"allow_view\":true,\"allow_fine_tuning\":false,\"organization\":\"*\",\"group\":null,\"is_blocking\":false}]}]}"
  - name: exchange 12
    when: {method: HEAD, path: /health}
    http:
      status: 200
      headers: {date: "Thu, 01 Jan 2026 00:00:00 GMT", server: uvicorn, content-type: null, content-length: "0"}
      body: []
  - name: exchange 13
    when: {method: POST, path: /v1/embeddings, body: {/model: m, /input: a, /dimensions: 2}, exact: true}
    http:
      status: 200
      headers: {date: "Thu, 01 Jan 2026 00:00:00 GMT", server: uvicorn, content-type: application/json}
      body: "{\"object\":\"list\",\"data\":[{\"object\":\"embedding\",\"index\":0,\"embedding\":[0.9999756813049316,0.006973049137741327]}],\"model\":\"m\",\"usage\":{\"prompt_tokens\":1,\"total_tokens\":1}}"
  - name: exchange 14
    when:
      method: POST
      path: /v1/chat/completions
      body:
        /model: sim-model
        /messages: [{role: user, content: keyed}]
        /stream: true
        /stream_options: {include_usage: true}
    http:
      status: 200
      headers:
        date: "Thu, 01 Jan 2026 00:00:00 GMT"
        server: uvicorn
        content-type: "text/event-stream; charset=utf-8"
      body:
        - |+
          data: {"id":"chatcmpl-58c08b58fb92d2a8","object":"chat.completion.chunk","created":1767225600,"model":"sim-model","choices":[{"index":0,"delta":{"role":"assistant","content":""},"logprobs":null,"finish_reason":null}],"prompt_token_ids":null,"prompt_text":null}

        - |+
          data: {"id":"chatcmpl-58c08b58fb92d2a8","object":"chat.completion.chunk","created":1767225600,"model":"sim-model","choices":[{"index":0,"delta":{"content":"Café"},"logprobs":null,"finish_reason":null,"token_ids":null}],"kv_transfer_params":null}

        - |+
          data: {"id":"chatcmpl-58c08b58fb92d2a8","object":"chat.completion.chunk","created":1767225600,"model":"sim-model","choices":[{"index":0,"delta":{"content":" ☕"},"logprobs":null,"finish_reason":null,"token_ids":null}],"kv_transfer_params":null}

        - |+
          data: {"id":"chatcmpl-58c08b58fb92d2a8","object":"chat.completion.chunk","created":1767225600,"model":"sim-model","choices":[{"index":0,"delta":{"content":" soon"},"logprobs":null,"finish_reason":null,"token_ids":null}],"kv_transfer_params":null}

        - |+
          data: {"id":"chatcmpl-58c08b58fb92d2a8","object":"chat.completion.chunk","created":1767225600,"model":"sim-model","choices":[{"index":0,"delta":{"content":""},"logprobs":null,"finish_reason":"stop","stop_reason":null,"token_ids":null,"weight_versions":null}],"kv_transfer_params":null}

        - |+
          data: {"id":"chatcmpl-58c08b58fb92d2a8","object":"chat.completion.chunk","created":1767225600,"model":"sim-model","choices":[],"usage":{"prompt_tokens":1,"total_tokens":4,"completion_tokens":3},"system_fingerprint":"vllm-0.35.0-7a170486"}

        - |+
          data: [DONE]

  - name: exchange 15
    when:
      method: POST
      path: /v1/chat/completions
      body: {/model: sim-model, /stream: true, /stream_options: {include_usage: true}}
    http:
      status: 200
      headers:
        date: "Thu, 01 Jan 2026 00:00:00 GMT"
        server: uvicorn
        content-type: "text/event-stream; charset=utf-8"
      body:
        - |+
          data: {"id":"chatcmpl-5935603bb85408c9","object":"chat.completion.chunk","created":1767225600,"model":"sim-model","choices":[{"index":0,"delta":{"role":"assistant","content":""},"logprobs":null,"finish_reason":null}],"prompt_token_ids":null,"prompt_text":null}

        - |+
          data: {"id":"chatcmpl-5935603bb85408c9","object":"chat.completion.chunk","created":1767225600,"model":"sim-model","choices":[{"index":0,"delta":{"content":"Café"},"logprobs":null,"finish_reason":null,"token_ids":null}],"kv_transfer_params":null}

        - |+
          data: {"id":"chatcmpl-5935603bb85408c9","object":"chat.completion.chunk","created":1767225600,"model":"sim-model","choices":[{"index":0,"delta":{"content":" ☕"},"logprobs":null,"finish_reason":null,"token_ids":null}],"kv_transfer_params":null}

        - |+
          data: {"id":"chatcmpl-5935603bb85408c9","object":"chat.completion.chunk","created":1767225600,"model":"sim-model","choices":[{"index":0,"delta":{"content":" soon"},"logprobs":null,"finish_reason":null,"token_ids":null}],"kv_transfer_params":null}

        - |+
          data: {"id":"chatcmpl-5935603bb85408c9","object":"chat.completion.chunk","created":1767225600,"model":"sim-model","choices":[{"index":0,"delta":{"content":""},"logprobs":null,"finish_reason":"stop","stop_reason":null,"token_ids":null,"weight_versions":null}],"kv_transfer_params":null}

        - |+
          data: {"id":"chatcmpl-5935603bb85408c9","object":"chat.completion.chunk","created":1767225600,"model":"sim-model","choices":[],"usage":{"prompt_tokens":8,"total_tokens":11,"completion_tokens":3},"system_fingerprint":"vllm-0.35.0-7a170486"}

        - |+
          data: [DONE]

# Blank lines in a body are part of it.
