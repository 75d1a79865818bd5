"""The English that search, risk, provenance and the audit share. Every function here is pure.

- `tokenizer` splits text into sentences, tokens and words.
- `morphology` stems and inflects words.
- `verbs` is the table of verbs, and `lexicon` lists the other common words.
- `addresses` finds mail addresses, links and paths.
- `tools` reads a tool's name and description.
"""
