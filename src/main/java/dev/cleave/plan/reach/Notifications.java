package dev.cleave.plan.reach;

import dev.cleave.model.Routine;
import dev.cleave.plan.Effect;
import dev.cleave.plan.bind.Site;
import java.util.regex.Pattern;

/**
 * The part of {@link Reach} that finds notifications. A node that has sent one cannot prepare. Several nodes may still
 * call {@code pg_notify}, if the router can put a stand-in before it in the search path and nothing would notice.
 */
final class Notifications {
    private static final Pattern IGNORES_THE_STAND_IN =
            Pattern.compile("(?is)^\\s*(begin\\s+atomic|return)\\b.*pg_notify|\\.\\s*\"?pg_notify");
    private static final Pattern SEES_THE_PATH = Pattern.compile("(?i)search_path|current_schema");

    private final Footprint footprint;
    private int fixedPaths;
    private boolean notifies;
    private boolean offHome;
    private boolean inPlace;
    private boolean commits;

    Notifications(Footprint footprint) {
        this.footprint = footprint;
    }

    void within(Routine routine, Runnable body) {
        int step = routine.searchPath() == null ? 0 : 1;
        fixedPaths += step;
        body.run();
        fixedPaths -= step;
    }

    void read(String code) {
        if (SEES_THE_PATH.matcher(code).find()
                || IGNORES_THE_STAND_IN.matcher(code).find()) {
            ruleOutStandIn();
        }
    }

    /** A call of {@code pg_notify}. */
    void call(Site site) {
        notifies = true;
        inPlace |= fixedPaths > 0;
        if (site.onAnyNode() || site.promise() != null) {
            offHome = true;
        } else {
            footprint.homeNeeds.add("a notification");
        }
        conclude();
    }

    /** The command NOTIFY, or anything else that notifies without {@code pg_notify}. */
    void command(Site site) {
        inPlace = true;
        call(site);
    }

    void ruleOutStandIn() {
        inPlace = true;
        conclude();
    }

    void commit() {
        commits = true;
        ruleOutStandIn();
    }

    private void conclude() {
        if (!notifies) {
            return;
        }
        footprint.add(Effect.WRITES);
        footprint.add(Effect.NOTIFIES);
        if (commits) {
            footprint.add(Effect.COMMITS);
        }
        if (inPlace) {
            footprint.add(Effect.NOTIFIES_IN_PLACE);
            if (offHome) {
                footprint.indivisibles.add("a notification that must be sent from its own node");
            }
        }
    }
}
