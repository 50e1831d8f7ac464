#pragma once

namespace hotrow::race {

// From now on SIGINT, SIGTERM and SIGHUP are only noted, which leaves time to clean up. One that comes more
// than three seconds after the first ends the process, in case a store hangs.
void defer_interruptions();
// The signal that has come, or 0.
int interruption();
// For long work to call now and then.
void throw_if_interrupted();

}  // namespace hotrow::race
