package dev.cleave.admin;

import com.fasterxml.jackson.core.type.TypeReference;
import dev.cleave.balance.Demand;
import dev.cleave.balance.Workload;
import dev.cleave.catalog.Packed;
import dev.cleave.model.Keyspace;
import dev.cleave.node.NodeSql;
import dev.cleave.partition.Position;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Reads the load that the routers have reported. */
final class Workloads {
    private record Point(Position position, @Nullable Position stem, double rate, boolean follows) {}

    private record Sample(String keyspace, List<Point> points) {}

    private Workloads() {}

    /** Of those among the keyspaces that have any requests. */
    static List<Workload> read(NodeSql home, Map<String, Keyspace> keyspaces) {
        List<Sample> samples = Packed.read(home.value("SELECT cleave.demand()"), new TypeReference<>() {});
        List<Workload> workloads = new ArrayList<>();
        for (Sample sample : samples) {
            Keyspace keyspace = keyspaces.get(sample.keyspace());
            if (keyspace != null) {
                workloads.add(of(keyspace, demand(sample, keyspace)));
            }
        }
        return workloads;
    }

    static Workload of(Keyspace keyspace, Demand demand) {
        return new Workload(keyspace.name(), keyspace.function().scheme(), keyspace.placement(), demand);
    }

    private static Demand demand(Sample sample, Keyspace keyspace) {
        Map<Position, Double> keyed = new HashMap<>();
        Map<String, Double> keyless = new HashMap<>();
        Map<Position, Position> stems = new HashMap<>();
        for (Point point : sample.points()) {
            if (point.stem() != null) {
                stems.put(point.position(), point.stem());
            }
            if (point.follows()) {
                keyed.merge(point.position(), point.rate(), Double::sum);
            } else {
                keyless.merge(keyspace.placement().ownerOf(point.position()), point.rate(), Double::sum);
            }
        }
        return new Demand(keyed, keyless, stems);
    }
}
