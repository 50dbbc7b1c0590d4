package dev.cleave.node;

/** The process on a node that serves one connection. */
public record ServerProcess(String node, int pid) {}
