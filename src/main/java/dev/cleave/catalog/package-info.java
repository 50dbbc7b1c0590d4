/**
 * The durable map on home, and how a router follows it.
 *
 * <ul>
 *   <li>Home is the one authority. Each committed change to the map or the schema raises the epoch.
 *   <li>A router renews its lease and only then reads the epoch. So whoever has seen each router acknowledge an epoch or
 *       lose its lease knows that none in touch with home starts a statement with an older one.
 *   <li>URLs, verifiers and the secret never enter a {@link dev.cleave.model.Cluster}, which any role may read.
 *   <li>The schema is a released format. A router upgrades an older one and refuses a newer one.
 * </ul>
 */
package dev.cleave.catalog;
