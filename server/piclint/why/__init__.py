"""`piclint why`: from the messages in a build's log to their causes."""
