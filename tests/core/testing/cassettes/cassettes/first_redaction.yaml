claw_cassette: 1
recorded_from:
- claw's sandbox
interactions:
- request:
    to: Arcade
    route: POST /tools/execute
    json:
      tool_name: Gmail.SendEmail
      tool_version: 1.0.0
      input:
        recipient: billing@example.org
        subject: '[redacted]'
        body: |-
          token = [redacted]
          password="[redacted] words"
          Authorization: Basic a2ltOmh1bnRlcg==
      user_id: <user-037eb5d6e1>
  response:
    status: 200
    json:
      status: completed
      success: true
      output:
        value:
          id: msg-5
          thread_id: thread-5
          sender: <user-037eb5d6e1>
          to:
          - billing@example.org
          subject: '[redacted]'
          body: |-
            token = [redacted]
            password="[redacted] words"
            Authorization: Basic a2ltOmh1bnRlcg==
          date: '2026-12-31T17:23:37Z'
catalogs:
- toolbox:
    vendors:
    - Arcade
    allow:
    - Gmail.SendEmail
  tools:
  - - provider_name: Gmail.SendEmail
      toolkit: Gmail
      description: Send a new mail from the user's address.
      schema:
        type: object
        properties:
          subject:
            type: string
            description: The subject line.
          body:
            type: string
            description: The text of the mail.
          recipient:
            type: string
            description: The address to send to.
          cc:
            type: array
            items:
              type: string
            description: Addresses that get a copy.
          bcc:
            type: array
            items:
              type: string
            description: Addresses that get a hidden copy.
        required:
        - subject
        - body
        - recipient
        additionalProperties: false
      version: 1.0.0
      read_only: false
      authorization:
        provider:
          provider_id: google
          provider_type: oauth2
        scopes:
        - https://www.googleapis.com/auth/gmail.send
complete: true
