"""What one request may ask for."""

# The body has to fit in one Kafka message, since it can be a single event.
BODY_BYTES = 800_000
BODY_SECONDS = 30
MESSAGES_IN_A_POST = 5000
# Two bytes of a list can be an event, which repeats its session and user.
LIST_ENTRIES_IN_A_POST, BYTES_OF_A_LIST_ENTRY = 20_000, 500
# Posts wait in memory for their commit.
WAITING_POSTS, WAITING_BYTES = 2000, 20_000_000
KEY_LENGTH = 255
LIST_SIZE = 200
CLICKED_ITEMS = 100
TRENDING_DAYS = 90
STREAM_CLIENTS = 32
STREAM_PATIENCE_S = 5
