claw_cassette: 1
recorded_from:
- claw's sandbox
interactions:
- request:
    to: Composio
    route: POST /tools/execute/DEMO_LIST
    json:
      arguments:
        count: 5
        width: wide
        tags:
        - a
      user_id: <user-037eb5d6e1>
      version: '20260101_00'
  response:
    status: 200
    json:
      data:
        tool: DEMO_LIST
        arguments:
          count: 5
          width: wide
          tags:
          - a
      error: null
      successful: true
- request:
    to: loopback
    route: POST /v1/chat/completions
    json:
      model: scripted
      stream: false
      messages:
      - content: List five rows.
        role: user
      - content: null
        role: assistant
        tool_calls:
        - type: function
          id: call_2c5773895930
          function:
            name: composio_demo_list
            arguments: '{"count": "5", "page": "", "tags": "[\"a\"]", "label": null}'
      - content: 'Failed: Nothing was sent, because of the arguments. count: "5" is not of type "integer"; page:
          "" is not of type "integer".'
        role: tool
        tool_call_id: call_2c5773895930
      - content: null
        role: assistant
        tool_calls:
        - type: function
          id: call_8b088d34b234
          function:
            name: composio_demo_list
            arguments: '{"count": 5, "width": "wide", "tags": "[\"a\"]", "label": null}'
      - content: '{"tool":"DEMO_LIST","arguments":{"count":5,"width":"wide","tags":["a"]}}'
        role: tool
        tool_call_id: call_8b088d34b234
      tools:
      - type: function
        function:
          name: composio_demo_list
          description: A tool.
          parameters:
            type: object
            properties:
              count:
                type: integer
                maximum: 50
              page:
                type: integer
              width:
                type: string
                enum:
                - ''
                - wide
              tags:
                type: array
                items:
                  type: string
              label:
                type: string
  response:
    status: 200
    headers:
      content-type: application/json
    json:
      id: 441b6ebc49444a1881447a08d91ba280
      object: chat.completion
      created: 0
      model: scripted
      choices:
      - index: 0
        message:
          role: assistant
          content: Here they are.
        finish_reason: stop
- request:
    to: loopback
    route: POST /v1/chat/completions
    json:
      model: scripted
      stream: false
      messages:
      - content: List five rows.
        role: user
      - content: null
        role: assistant
        tool_calls:
        - type: function
          id: call_2c5773895930
          function:
            name: composio_demo_list
            arguments: '{"count": "5", "page": "", "tags": "[\"a\"]", "label": null}'
      - content: 'Failed: Nothing was sent, because of the arguments. count: "5" is not of type "integer"; page:
          "" is not of type "integer".'
        role: tool
        tool_call_id: call_2c5773895930
      tools:
      - type: function
        function:
          name: composio_demo_list
          description: A tool.
          parameters:
            type: object
            properties:
              count:
                type: integer
                maximum: 50
              page:
                type: integer
              width:
                type: string
                enum:
                - ''
                - wide
              tags:
                type: array
                items:
                  type: string
              label:
                type: string
  response:
    status: 200
    headers:
      content-type: application/json
    json:
      id: c3c1d93de52c41328c79443339eddeaf
      object: chat.completion
      created: 0
      model: scripted
      choices:
      - index: 0
        message:
          role: assistant
          content: null
          tool_calls:
          - id: call_8b088d34b234
            type: function
            function:
              name: composio_demo_list
              arguments: '{"count": 5, "width": "wide", "tags": "[\"a\"]", "label": null}'
        finish_reason: tool_calls
- request:
    to: loopback
    route: POST /v1/chat/completions
    json:
      model: scripted
      stream: false
      messages:
      - content: List five rows.
        role: user
      tools:
      - type: function
        function:
          name: composio_demo_list
          description: A tool.
          parameters:
            type: object
            properties:
              count:
                type: integer
                maximum: 50
              page:
                type: integer
              width:
                type: string
                enum:
                - ''
                - wide
              tags:
                type: array
                items:
                  type: string
              label:
                type: string
  response:
    status: 200
    headers:
      content-type: application/json
    json:
      id: d34add7aca4c431698ce7c20b3bb0e4d
      object: chat.completion
      created: 0
      model: scripted
      choices:
      - index: 0
        message:
          role: assistant
          content: null
          tool_calls:
          - id: call_2c5773895930
            type: function
            function:
              name: composio_demo_list
              arguments: '{"count": "5", "page": "", "tags": "[\"a\"]", "label": null}'
        finish_reason: tool_calls
catalogs:
- toolbox:
    vendors:
    - Composio
    allow:
    - DEMO_*
  tools:
  - - provider_name: DEMO_LIST
      toolkit: demo
      description: A tool.
      schema:
        type: object
        properties:
          count:
            type: integer
            maximum: 50
          page:
            type: integer
          width:
            type: string
            enum:
            - ''
            - wide
          tags:
            type: array
            items:
              type: string
          label:
            type: string
        required: []
      version: '20260101_00'
complete: true
