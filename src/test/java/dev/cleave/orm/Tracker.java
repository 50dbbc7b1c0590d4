package dev.cleave.orm;

import dev.cleave.node.NodeUrl;
import jakarta.persistence.Column;
import jakarta.persistence.Entity;
import jakarta.persistence.FetchType;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.GenerationType;
import jakarta.persistence.Id;
import jakarta.persistence.ManyToOne;
import jakarta.persistence.SequenceGenerator;
import jakarta.persistence.Table;
import jakarta.persistence.Version;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import org.flywaydb.core.Flyway;
import org.hibernate.Session;
import org.hibernate.SessionFactory;
import org.hibernate.cfg.Configuration;
import org.hibernate.exception.ConstraintViolationException;
import org.jspecify.annotations.Nullable;

/** An issue tracker as Hibernate's users write one. It knows nothing of Cleave. */
final class Tracker {
    private static final int ACCOUNTS_A_DAY = 6;

    @Entity(name = "Account")
    @Table(name = "accounts")
    @SuppressWarnings("NullAway.Init")
    static class Account {
        @Id
        @GeneratedValue(strategy = GenerationType.IDENTITY)
        Long id;

        String name;
    }

    @Entity(name = "Member")
    @Table(name = "members")
    @SuppressWarnings("NullAway.Init")
    static class Member {
        @Id
        @GeneratedValue(generator = "members_seq")
        @SequenceGenerator(name = "members_seq")
        Long id;

        @ManyToOne(optional = false)
        Account account;

        @Column(unique = true)
        String email;
    }

    @Entity(name = "Task")
    @Table(name = "tasks")
    @SuppressWarnings("NullAway.Init")
    static class Task {
        @Id
        @GeneratedValue(strategy = GenerationType.IDENTITY)
        Long id;

        @ManyToOne(optional = false)
        Account account;

        @ManyToOne
        @Nullable
        Member assignee;

        @ManyToOne(fetch = FetchType.LAZY)
        @Nullable
        Task parent;

        String title;

        @Version
        int version;
    }

    private final NodeUrl server;
    private final String url;
    private final List<String> seen = new ArrayList<>();

    Tracker(NodeUrl server) {
        this.server = server;
        url = "jdbc:postgresql://127.0.0.1:%d/%s"
                .formatted(server.hosts().get(0).getPort(), server.database());
    }

    /** Starts, migrates to this version, does a day's work and stops. Returns all that its users saw. */
    List<String> run(int version, int day) {
        int applied = Flyway.configure()
                .dataSource(url, server.user(), server.password())
                .locations("classpath:dev/cleave/orm")
                .target(Integer.toString(version))
                .load()
                .migrate()
                .migrationsExecuted;
        seen.clear();
        seen.add(applied + " migrations");
        try (SessionFactory factory = new Configuration()
                .addAnnotatedClasses(Account.class, Member.class, Task.class)
                .setJdbcUrl(url)
                .setCredentials(server.user(), server.password())
                .setProperty("hibernate.hbm2ddl.auto", "validate")
                .setProperty("hibernate.jdbc.batch_size", "10")
                .buildSessionFactory()) {
            work(factory, day);
        }
        return List.copyOf(seen);
    }

    private void work(SessionFactory factory, int day) {
        for (int number = 0; number < ACCOUNTS_A_DAY; number++) {
            String name = "%d.%d".formatted(day, number);
            attempt(factory, session -> signUp(session, name, "ann@" + name));
            attempt(factory, session -> signUp(session, "again " + name, "ann@1.0"));
        }
        attempt(factory, session -> member(session, "ann@1." + day).email = "ann@1.0");
        attempt(factory, session -> member(session, "ann@1." + day).email = "ANN@3." + day);
        attempt(factory, session -> session.remove(member(session, "bo@1." + day)));
        attempt(factory, session -> session.find(Task.class, taskId(session, "plan 1." + day)).title += " (done)");
        attempt(
                factory,
                session -> session.remove(session.find(Task.class, taskId(session, "plan %d.5".formatted(day)))));
        attempt(
                factory,
                session -> session.createMutationQuery("delete Account where name = :name")
                        .setParameter("name", day + ".4")
                        .executeUpdate());
        factory.inTransaction(this::report);
    }

    private static void signUp(Session session, String name, String email) {
        Account account = new Account();
        account.name = name;
        session.persist(account);
        Task parent = null;
        for (String address : List.of(email, "bo@" + name)) {
            Member member = new Member();
            member.account = account;
            member.email = address;
            session.persist(member);
            Task task = new Task();
            task.account = account;
            task.assignee = member;
            task.parent = parent;
            task.title = (parent == null ? "plan " : "build ") + name;
            session.persist(task);
            parent = task;
        }
    }

    private void report(Session session) {
        for (String query : List.of(
                "select t.title, t.version, m.email, p.title from Task t left join t.assignee m left join t.parent p order by 1",
                "select a.name, count(t) from Task t join t.account a group by a.name order by 1",
                "select m.email, m.account.name from Member m where not exists (from Task where assignee = m) order by 1")) {
            session.createSelectionQuery(query, Object[].class).list().forEach(row -> seen.add(Arrays.toString(row)));
        }
        session.createSelectionQuery("from Task t join fetch t.assignee order by t.title", Task.class)
                .setFirstResult(3)
                .setMaxResults(4)
                .list()
                .forEach(task -> seen.add(task.title + " of " + task.account.name));
    }

    private void attempt(SessionFactory factory, Consumer<Session> work) {
        try {
            factory.inTransaction(session -> {
                work.accept(session);
                session.flush();
            });
        } catch (ConstraintViolationException e) {
            seen.add(e.getSQLState() + " " + e.getConstraintName());
        }
    }

    private static Member member(Session session, String email) {
        return session.createSelectionQuery("from Member where email = :email", Member.class)
                .setParameter("email", email)
                .getSingleResult();
    }

    private static long taskId(Session session, String title) {
        return session.createSelectionQuery("select id from Task where title = :title", Long.class)
                .setParameter("title", title)
                .getSingleResult();
    }
}
