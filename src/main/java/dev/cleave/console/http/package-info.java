/**
 * A small HTTP server that knows nothing of Cleave. A connection carries one request. No thread waits for a client, and
 * the size of a request, the time it may take and the number of connections are all bounded.
 */
package dev.cleave.console.http;
