package dev.cleave.router;

import dev.cleave.execute.Services;

/** What the clients of one router have in common. */
record Shared(RouterOptions options, Services services, Workers workers, Logins logins, Clients clients) {}
