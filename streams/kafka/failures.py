"""Which Kafka errors a worker waits out, and which only an operator can cure."""

from aiokafka import errors as async_errors
from kafka import errors as admin_errors

KAFKA_ERRORS = (async_errors.KafkaError, admin_errors.KafkaError)

# Both clients number these as the protocol does.
_LASTING_CODES = {
    async_errors.MessageSizeTooLargeError.errno,
    async_errors.RecordListTooLargeError.errno,
    async_errors.TopicAuthorizationFailedError.errno,
    async_errors.GroupAuthorizationFailedError.errno,
    async_errors.ClusterAuthorizationFailedError.errno,
    async_errors.TransactionalIdAuthorizationFailed.errno,
    async_errors.SaslAuthenticationFailed.errno,
    async_errors.InvalidTransactionTimeout.errno,
    async_errors.InvalidSessionTimeoutError.errno,
    async_errors.InconsistentGroupProtocolError.errno,
}


def is_passing(error: BaseException) -> bool:
    """A broker that went away, a transaction that timed out, or a newer owner that fenced this one."""
    if error.__cause__ and isinstance(error.__cause__, KAFKA_ERRORS) and not is_passing(error.__cause__):
        return False
    lasting = isinstance(error, async_errors.UnsupportedCodecError) or getattr(error, "errno", None) in _LASTING_CODES
    return isinstance(error, (*KAFKA_ERRORS, TimeoutError, ConnectionError)) and not lasting
