/**
 * COPY between a client and several nodes.
 *
 * <p>On the way in, the router finds only where each row ends and what its key is. The row's own bytes go to its node,
 * which reads them as one PostgreSQL would, and a row that has no readable key goes to home to be rejected there.
 * Memory holds one batch of rows, whatever the size of the data.
 */
package dev.cleave.execute.copy;
