"""Who may do what: tokens, their grants, and the folder of credentials."""
