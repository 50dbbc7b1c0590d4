GRANT INSERT ON cleave.sending TO PUBLIC;
GRANT SELECT ON cleave.outbox TO PUBLIC;

-- These run with the caller's own rights.
GRANT EXECUTE ON ROUTINE cleave.send, cleave.printed, cleave.deliver, cleave.gathered, cleave.require_router TO PUBLIC;

-- It gives a session nothing unless it has logged in as the messages' courier.
GRANT EXECUTE ON ROUTINE cleave.take_messages TO PUBLIC;

GRANT EXECUTE ON ROUTINE cleave.retry_message, cleave.drop_message, cleave.settle_message TO cleave_admin;
