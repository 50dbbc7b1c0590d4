/**
 * What belongs to one client: its socket, its settings and the node connections that it holds.
 *
 * <p>A session has one turn. The event loop holds it, and lends it to a worker for a step that must wait. Nothing here
 * is locked except what a cancel request or a closing socket touches meanwhile.
 */
package dev.cleave.session;
