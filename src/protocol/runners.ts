/** In a pool, this name stands for the daemon's own machine. */
export const LOCAL_RUNNER = "local";
