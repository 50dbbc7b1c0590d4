/**
 * One router's answers to reads of cached tables. Any thread may use it.
 *
 * <p>An answer notes the time and the {@code Versions} before its read is sent, and a write raises the versions after it has
 * committed and before its client hears so. Whichever way the two race, an answer that could lack a write which has been
 * acknowledged is never given. Nothing is removed by a write: each answer is checked when it is used.
 *
 * <p>A write that loses a node may commit after its client has heard. Nothing that it can meet is kept until recovery is past it.
 */
package dev.cleave.cache;
