/**
 * What a statement reveals about the keys that matter to it.
 *
 * <p>Each use of a spread table is a {@code Scan}. A comparison of a key's column with constants <i>pins</i> a scan. An
 * equality with a column of another scan's key passes on what is known of that column, and equality in all columns makes it
 * <i>follow</i> that scan. Each says that rows of other keys could be left out without changing the result, whatever the
 * other tables hold, so they can be applied one after another. A constant that only a node can read is a {@code Question},
 * which a plan asks first.
 */
package dev.cleave.plan.keys;
