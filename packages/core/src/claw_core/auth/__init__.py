"""As whom a call is made, and with whose consent."""
