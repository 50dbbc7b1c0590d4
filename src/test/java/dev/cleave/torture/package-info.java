/**
 * The torture test: {@link dev.cleave.torture.Workload}s run through several router processes, while the {@link
 * dev.cleave.torture.Shuffler} moves partitions and the {@link dev.cleave.torture.Nemesis} breaks things. Then each
 * workload checks what its clients were told against the rows that are left.
 *
 * <p>The checkers are pure functions of a history. The seed fixes the choices of each thread, but not how threads and
 * processes interleave. Every process that the test starts or pauses watches a pipe from this JVM, so none outlasts it.
 */
package dev.cleave.torture;
