/**
 * Brings the notifications of every node to the clients that listen.
 *
 * <ul>
 *   <li>While a client listens, the router listens on every node of every epoch that it has acknowledged.
 *   <li>A transaction's notifications are handed on only when no node has it prepared any more.
 *   <li>A client that may have missed a notification is disconnected, as it would be by one server that restarts.
 * </ul>
 */
package dev.cleave.execute.listen;
