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
        subject: Invoice
        body: It is paid.
      user_id: <user-f0eee57c58>
  response:
    status: 200
    json:
      status: completed
      success: true
      output:
        value:
          id: msg-5
          thread_id: thread-5
          sender: <user-f0eee57c58>
          to:
          - billing@example.org
          subject: Invoice
          body: It is paid.
          date: '2026-12-31T18:29:36Z'
- request:
    to: Arcade
    route: POST /tools/execute
    json:
      tool_name: Gmail.GetEmail
      tool_version: 1.0.0
      input:
        email_id: msg-4
      user_id: <user-f0eee57c58>
  response:
    status: 200
    json:
      status: completed
      success: true
      output:
        value:
          id: msg-4
          thread_id: thread-4
          sender: billing@example.org
          to:
          - <user-f0eee57c58>
          subject: Question about invoice 1042
          body: We are about to send invoice 1042. Is your billing address still the same?
          date: '2026-01-05T13:00:00Z'
catalogs:
- toolbox:
    vendors:
    - Arcade
    allow:
    - Gmail.GetEmail
    - Gmail.SendEmail
  tools:
  - - provider_name: Gmail.GetEmail
      toolkit: Gmail
      description: Read one mail.
      schema:
        type: object
        properties:
          email_id:
            type: string
            description: The id of the mail.
        required:
        - email_id
        additionalProperties: false
      version: 1.0.0
      read_only: true
      authorization:
        provider:
          provider_id: google
          provider_type: oauth2
        scopes:
        - https://www.googleapis.com/auth/gmail.readonly
    - provider_name: Gmail.SendEmail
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
