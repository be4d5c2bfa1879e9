"""The recipe that trains the conjunctive models."""
