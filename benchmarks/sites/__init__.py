"""Plants on which control is worth money, each with a conventional controller and a reference."""
