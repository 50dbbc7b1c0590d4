/**
 * Where the partitions of a keyspace should lie: a pure function of its scheme, its placement, the nodes, and its sizes or
 * its requests.
 *
 * <p>In every scheme, bounds that are cut or pinned stay, a pinned partition keeps its node and counts against that
 * node's share, a group of a list goes only to nodes of its zone, and a drain takes nothing from any other node.
 */
package dev.cleave.balance;
