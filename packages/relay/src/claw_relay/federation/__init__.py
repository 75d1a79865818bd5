"""Federation: direct messages between the agents of two paired relays."""
