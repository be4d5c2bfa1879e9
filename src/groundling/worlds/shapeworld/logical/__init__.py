"""The kinds that go beyond "exists over and": their forms, their sampling and their grammar."""
