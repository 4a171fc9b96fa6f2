"""The wire contract, its generated code, and messages to arrays and back."""
