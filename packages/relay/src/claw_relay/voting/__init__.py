"""The `voting` extension: proposals, their votes, and the document KNOWN.md that they change."""
