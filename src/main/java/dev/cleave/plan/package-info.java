/**
 * A statement to a plan: a pure function of the statement, the cluster at one epoch and the session's scope. It evaluates
 * no SQL, prunes only on what is certain, and refuses what it cannot answer as one PostgreSQL would.
 *
 * <p><b>Binding.</b> {@code Binder} and its helpers resolve names and fill an {@code Analysis}. Each use of a spread
 * table is a {@code Scan}. A comparison of a key's column with constants <i>pins</i> a scan. An equality with a column
 * of another scan's key passes on what is known of that column, and equality in all columns makes it <i>follow</i> that
 * scan. Each says that rows of other keys could be left out without changing the result, whatever the other tables hold,
 * so they can be applied one after another. A constant that only a node can read is a {@code Question}, which a plan
 * asks first. {@code Reach} follows the statement into routines, triggers, policies and defaults, and collects in a
 * {@code Footprint} the effects, what needs home and what must not run once a node.
 *
 * <p><b>Planning.</b> If the pins of all scans lead to one node, the client's text goes there ({@code Routed}). Otherwise
 * {@code Strategies} looks for an <i>anchor</i>: a scan in which the query is linear and which all the others follow. Each
 * node can then answer for its own rows of the anchor ({@code Pushdown} lists the ways for a read). Set operations, full
 * joins and shared WITH queries have anchors through {@code StandIns}.
 * For a read without one, {@code Exchange} ships tables and the results of subqueries until it has one, or gathers it on one
 * node ({@code Gather}). docs/planner.md has the invariants of that.
 *
 * <p><b>Writes</b> have their own list, {@code WriteStrategies}. An INSERT is divided by its keys ({@code RowSplit}), which
 * may have to be computed first ({@code Relay}). Any other write runs where its rows are, and those that it gives keys of
 * other nodes are carried there afterwards ({@code KeyChanges}).
 *
 * <p><b>Strays.</b> Every text that several nodes run over their own rows, or that could meet dropped rows, passes through {@code StrayFilter}.
 *
 * <p>Plans are made by splicing the client's text. Nothing is changed once {@code Planner.route} has returned.
 */
package dev.cleave.plan;
