"""The driver for Kafka."""
