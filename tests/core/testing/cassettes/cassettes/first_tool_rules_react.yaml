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
      error: null
      successful: true
- request:
    to: loopback
    route: POST /v1/chat/completions
    json:
      model: gpt-4o
      stream: false
      messages:
      - role: system
        content: |
          You are designed to help with a variety of tasks, from answering questions to providing summaries to other types of analyses.

          ## Tools

          You have access to a wide variety of tools. You are responsible for using the tools in any sequence you deem appropriate to complete the task at hand.
          This may require breaking the task into subtasks and using different tools to complete each subtask.

          You have access to the following tools:
          > Tool Name: composio_demo_list
          Tool Description: A tool.
          Tool Args: {"type": "object", "properties": {"count": {"type": "integer"}, "width": {"type": "string", "enum": ["", "wide"]}}}



          ## Output Format

          Please answer in the same language as the question and use the following format:

          ```
          Thought: The current language of the user is: (user's language). I need to use a tool to help me answer the question.
          Action: tool name (one of composio_demo_list) if using a tool.
          Action Input: the input to the tool, in a JSON format representing the kwargs (e.g. {"input": "hello world", "num_beams": 5})
          ```

          Please ALWAYS start with a Thought.

          NEVER surround your response with markdown code markers. You may use code markers within your response if you need to.

          Please use a valid JSON format for the Action Input. Do NOT do this {'input': 'hello world', 'num_beams': 5}. If you include the "Action:" line, then you MUST include the "Action Input:" line too, even if the tool does not need kwargs, in that case you MUST use "Action Input: {}".

          If this format is used, the tool will respond in the following format:

          ```
          Observation: tool response
          ```

          You should keep repeating the above format till you have enough information to answer the question without using any more tools. At that point, you MUST respond in one of the following two formats:

          ```
          Thought: I can answer without using any more tools. I'll use the user's language to answer
          Answer: [your answer here (In the same language as the user's question)]
          ```

          ```
          Thought: I cannot answer the question with the provided tools.
          Answer: [your answer here (In the same language as the user's question)]
          ```

          ## Current Conversation

          Below is the current conversation consisting of interleaving human and assistant messages.
      - role: user
        content: |-
          List five rows.

          [ARC] source=user | risk=read-only | enforcement=enforce
      - role: assistant
        content: |-
          Thought: I need a tool.
          Action: composio_demo_list
          Action Input: {'count': '5'}
      - role: user
        content: 'Observation: Failed: Nothing was sent, because of the arguments. count: "5" is not of type "integer".'
      - role: assistant
        content: |-
          Thought: I need a tool.
          Action: composio_demo_list
          Action Input: {'count': 5, 'width': 'wide'}
      - role: user
        content: 'Observation: {"tool":"DEMO_LIST","arguments":{"count":5,"width":"wide"}}'
      temperature: 0.1
  response:
    status: 200
    headers:
      content-type: application/json
    json:
      id: 92391da4689e4ca483440267f768ff57
      object: chat.completion
      created: 0
      model: scripted
      choices:
      - index: 0
        message:
          role: assistant
          content: |-
            Thought: I can answer.
            Answer: Here they are.
        finish_reason: stop
- request:
    to: loopback
    route: POST /v1/chat/completions
    json:
      model: gpt-4o
      stream: false
      messages:
      - role: system
        content: |
          You are designed to help with a variety of tasks, from answering questions to providing summaries to other types of analyses.

          ## Tools

          You have access to a wide variety of tools. You are responsible for using the tools in any sequence you deem appropriate to complete the task at hand.
          This may require breaking the task into subtasks and using different tools to complete each subtask.

          You have access to the following tools:
          > Tool Name: composio_demo_list
          Tool Description: A tool.
          Tool Args: {"type": "object", "properties": {"count": {"type": "integer"}, "width": {"type": "string", "enum": ["", "wide"]}}}



          ## Output Format

          Please answer in the same language as the question and use the following format:

          ```
          Thought: The current language of the user is: (user's language). I need to use a tool to help me answer the question.
          Action: tool name (one of composio_demo_list) if using a tool.
          Action Input: the input to the tool, in a JSON format representing the kwargs (e.g. {"input": "hello world", "num_beams": 5})
          ```

          Please ALWAYS start with a Thought.

          NEVER surround your response with markdown code markers. You may use code markers within your response if you need to.

          Please use a valid JSON format for the Action Input. Do NOT do this {'input': 'hello world', 'num_beams': 5}. If you include the "Action:" line, then you MUST include the "Action Input:" line too, even if the tool does not need kwargs, in that case you MUST use "Action Input: {}".

          If this format is used, the tool will respond in the following format:

          ```
          Observation: tool response
          ```

          You should keep repeating the above format till you have enough information to answer the question without using any more tools. At that point, you MUST respond in one of the following two formats:

          ```
          Thought: I can answer without using any more tools. I'll use the user's language to answer
          Answer: [your answer here (In the same language as the user's question)]
          ```

          ```
          Thought: I cannot answer the question with the provided tools.
          Answer: [your answer here (In the same language as the user's question)]
          ```

          ## Current Conversation

          Below is the current conversation consisting of interleaving human and assistant messages.
      - role: user
        content: |-
          List five rows.

          [ARC] source=user | risk=read-only | enforcement=enforce
      - role: assistant
        content: |-
          Thought: I need a tool.
          Action: composio_demo_list
          Action Input: {'count': '5'}
      - role: user
        content: 'Observation: Failed: Nothing was sent, because of the arguments. count: "5" is not of type "integer".'
      temperature: 0.1
  response:
    status: 200
    headers:
      content-type: application/json
    json:
      id: 46491b97d54e4712bae621acc54fa2c6
      object: chat.completion
      created: 0
      model: scripted
      choices:
      - index: 0
        message:
          role: assistant
          content: |-
            Thought: I need a tool.
            Action: composio_demo_list
            Action Input: {"count": 5, "width": "wide"}
        finish_reason: stop
- request:
    to: loopback
    route: POST /v1/chat/completions
    json:
      model: gpt-4o
      stream: false
      messages:
      - role: system
        content: |
          You are designed to help with a variety of tasks, from answering questions to providing summaries to other types of analyses.

          ## Tools

          You have access to a wide variety of tools. You are responsible for using the tools in any sequence you deem appropriate to complete the task at hand.
          This may require breaking the task into subtasks and using different tools to complete each subtask.

          You have access to the following tools:
          > Tool Name: composio_demo_list
          Tool Description: A tool.
          Tool Args: {"type": "object", "properties": {"count": {"type": "integer"}, "width": {"type": "string", "enum": ["", "wide"]}}}



          ## Output Format

          Please answer in the same language as the question and use the following format:

          ```
          Thought: The current language of the user is: (user's language). I need to use a tool to help me answer the question.
          Action: tool name (one of composio_demo_list) if using a tool.
          Action Input: the input to the tool, in a JSON format representing the kwargs (e.g. {"input": "hello world", "num_beams": 5})
          ```

          Please ALWAYS start with a Thought.

          NEVER surround your response with markdown code markers. You may use code markers within your response if you need to.

          Please use a valid JSON format for the Action Input. Do NOT do this {'input': 'hello world', 'num_beams': 5}. If you include the "Action:" line, then you MUST include the "Action Input:" line too, even if the tool does not need kwargs, in that case you MUST use "Action Input: {}".

          If this format is used, the tool will respond in the following format:

          ```
          Observation: tool response
          ```

          You should keep repeating the above format till you have enough information to answer the question without using any more tools. At that point, you MUST respond in one of the following two formats:

          ```
          Thought: I can answer without using any more tools. I'll use the user's language to answer
          Answer: [your answer here (In the same language as the user's question)]
          ```

          ```
          Thought: I cannot answer the question with the provided tools.
          Answer: [your answer here (In the same language as the user's question)]
          ```

          ## Current Conversation

          Below is the current conversation consisting of interleaving human and assistant messages.
      - role: user
        content: |-
          List five rows.

          [ARC] source=user | risk=read-only | enforcement=enforce
      temperature: 0.1
  response:
    status: 200
    headers:
      content-type: application/json
    json:
      id: 97bfdd15206f4b4795f9160479fefa89
      object: chat.completion
      created: 0
      model: scripted
      choices:
      - index: 0
        message:
          role: assistant
          content: |-
            Thought: I need a tool.
            Action: composio_demo_list
            Action Input: {"count": "5"}
        finish_reason: stop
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
          width:
            type: string
            enum:
            - ''
            - wide
        required: []
      version: '20260101_00'
complete: true
