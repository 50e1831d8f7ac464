package shop;

/** The payload of a task of the job {@code remind}, whose id is the order's. */
record Reminder(String user) {}
