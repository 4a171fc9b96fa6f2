"""The gRPC services and the exercises that they hold."""
