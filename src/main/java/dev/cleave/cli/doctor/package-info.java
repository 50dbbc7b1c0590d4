/**
 * Examines servers for {@code cleave doctor}.
 *
 * <ul>
 *   <li>Every statement runs in a read-only transaction, and waits only briefly for a lock.
 *   <li>An error is what a router would refuse, and is found by the router's own checks. Only warnings are made here.
 *   <li>A check that fails is a finding, and the other checks still run.
 * </ul>
 */
package dev.cleave.cli.doctor;
