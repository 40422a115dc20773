"""The only code that awaits or touches a socket: delivery, the queue, the journal and the control routes."""
