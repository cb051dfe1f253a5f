"""Where each driver keeps its state in a store. A directory belongs to one of them."""

REPLAY_PREFIX = "replay/"
KAFKA_PREFIX = "kafka/"
CATALOGUE_PREFIX = "catalogue/"  # in the store of either
DEPLOYMENT_KEY = KAFKA_PREFIX + "deployment"
EXPLAINING_KEY = "knowledge"  # under a session shard's prefix


def shard_prefix(role: str, number: int) -> str:
    return f"{KAFKA_PREFIX}{role}/{number}/"
