"""What travels between the stages and onto the socket: requests, frames and steps."""
