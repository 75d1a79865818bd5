site_name: claw
site_description: Hosted tools for agents, called as the right user and supervised before they run
site_dir: build/site
use_directory_urls: false # Images in HTML tags then have the same paths as in the repository.
hooks: [docs/site_hooks.py]
exclude_docs: |
  *.py
  __pycache__/
extra_css: [site.css]
watch: [packages]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # Material would load its fonts from another host.
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: indigo
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: indigo
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs, search.highlight]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } } # As GitHub makes anchors.

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [packages/*/src] # The source is parsed, not imported, so no framework need be installed.
          options:
            extensions: [docs/site_api.py]
            filters: public
            inherited_members: true
            line_length: 80
            members_order: [__all__, source]
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_toc_entry: false
            show_signature_annotations: true
            show_source: false
            docstring_section_style: list

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - How-to guides:
      - Whole tasks:
          - guides/web-app.md
          - guides/langgraph-server.md
          - guides/event-jobs.md
          - guides/coding-agent.md
          - guides/testing.md
          - guides/deployment.md
          - guides/moving.md
      - Frameworks:
          - guides/langchain.md
          - guides/llamaindex.md
          - guides/openai-agents.md
          - guides/pydantic-ai.md
          - guides/adapters.md
      - Tools and users:
          - guides/tools.md
          - guides/search.md
          - guides/modifiers.md
          - guides/users.md
          - guides/events.md
          - guides/mcp.md
          - guides/mcp-oauth.md
          - guides/keys.md
      - Approvals:
          - guides/approvals.md
          - guides/console.md
          - guides/notices.md
          - guides/policy-try.md
      - Testing:
          - guides/sandbox.md
          - guides/cassettes.md
      - Several agents:
          - guides/relay.md
          - guides/relay-topics.md
          - guides/relay-voting.md
          - guides/relay-server.md
          - guides/relay-federation.md
          - guides/teams.md
  - Concepts:
      - concepts/calls.md
      - concepts/supervision.md
      - concepts/threat-model.md
      - concepts/risk.md
      - concepts/flow.md
      - concepts/intent.md
      - concepts/audit.md
      - concepts/trace.md
      - concepts/sessions.md
      - concepts/architecture.md
  - Reference:
      - Python API: # The hooks add a page for each public module.
          - Overview: reference/api.md
      - reference/frameworks.md
      - reference/command.md
      - reference/configuration.md
      - reference/stores.md
      - reference/relay-protocol.md
      - reference/figures.md
      - reference/soak.md
      - reference/development.md
