"""The logger of failures that happen in the background, where no caller can be told."""

import logging

log = logging.getLogger("hotrow")
