/** JMH benchmarks and TPC-H. docs/performance.md has the commands that run them, and their figures. */
package dev.cleave.benchmark;
