package dev.cleave.router;

import dev.cleave.execute.Services;
import dev.cleave.transaction.Gate;

/** What the clients of one router have in common. */
record Shared(RouterOptions options, Services services, Gate gate, Workers workers, Logins logins, Clients clients) {}
