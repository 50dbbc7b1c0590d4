package dev.cleave.plan.bind;

import dev.cleave.plan.exchange.Piece;
import dev.cleave.plan.reach.Footprint;
import dev.cleave.sql.Query;
import java.util.ArrayList;
import java.util.List;

/** Binds a query that stands inside another, and notes it as a {@link Piece}. */
final class PieceBinder {
    private final Binder binder;
    private final Analysis analysis;
    private final List<Block> selects = new ArrayList<>();
    private final List<WithQuery> mentions = new ArrayList<>();

    PieceBinder(Binder binder) {
        this.binder = binder;
        this.analysis = binder.analysis;
    }

    Piece bind(Query query, Piece.Role role, Frame outer) {
        Footprint footprint = analysis.footprint;
        Frame frame = outer.enter(false);
        int start = analysis.position();
        int scans = analysis.scans.size();
        int ties = footprint.homeNeeds.size() + footprint.indivisibles.size();
        int mentioned = mentions.size();
        int blocks = selects.size();
        Rows rows = binder.query(query, frame, List.of(), false);
        Piece piece = new Piece(
                query,
                role,
                frame,
                query instanceof Query.Select ? selects.get(blocks) : null,
                rows,
                analysis.since(start),
                List.copyOf(analysis.scans.subList(scans, analysis.scans.size())),
                footprint.homeNeeds.size() + footprint.indivisibles.size() > ties,
                List.copyOf(mentions.subList(mentioned, mentions.size())));
        binder.fragment.pieces.add(piece);
        return piece;
    }

    /** A SELECT is about to be bound. */
    Frame enter(Frame select) {
        selects.add(select.block());
        return select;
    }

    Rows mention(WithQuery query) {
        mentions.add(query);
        mentions.addAll(query.mentions());
        return query.rows(binder);
    }
}
