// Loaded into a daemon with `--import`. On the test's word, some of its commits fail as on a full disk.
import Libsql from "libsql";

let commits = 0;
let failing = { from: 0, count: 0 };

const { prepare } = Libsql.prototype;
Libsql.prototype.prepare = function (sql) {
  const statement = prepare.call(this, sql);
  if (sql !== "COMMIT") return statement;
  return {
    run(values) {
      const place = ++commits - failing.from;
      if (place >= 0 && place < failing.count)
        throw Object.assign(new Error("database or disk is full"), { code: "SQLITE_FULL" });
      return statement.run(values);
    },
  };
};

process.on("message", (next) => {
  process.send(commits);
  commits = 0;
  failing = next;
});
