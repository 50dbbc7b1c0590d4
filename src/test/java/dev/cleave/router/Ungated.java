package dev.cleave.router;

import dev.cleave.admin.Administration;
import dev.cleave.catalog.Catalog;
import dev.cleave.transaction.Gate;

/** Starts a router with the gate taken out, to show what the gate prevents and what it costs. */
public final class Ungated {
    private Ungated() {}

    public static Router start(Catalog catalog, Administration administration, RouterOptions options) {
        return Router.start(catalog, administration, options, control -> Gate.absent());
    }
}
