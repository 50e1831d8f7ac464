"""What the scripts and the tests share: private servers, and programs from outside Debian."""
