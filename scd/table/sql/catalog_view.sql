-- The generated function named $2 in schema $1, if tidemark created it (its comment is $3): its body, the SQL that
-- drops it, and the SQL that restores the grants on its view.
select p.prosrc,
       case when v.oid is null then '' else format('drop view %I.%I;', n.nspname, v.relname) end
         || format('drop function %s;', p.oid::regprocedure),
       (select string_agg(format('grant %s on %I.%I to %s%s;', a.privilege_type, n.nspname, v.relname,
                                 case when a.grantee = 0 then 'public' else a.grantee::regrole::text end,
                                 case when a.is_grantable then ' with grant option' end), '')
        from aclexplode(v.relacl) a where a.grantee <> v.relowner)
from pg_proc p join pg_namespace n on n.oid = p.pronamespace
left join pg_class v on (v.relnamespace, v.relname) = (n.oid, p.proname) and exists (
  select from pg_rewrite r join pg_depend d on (d.classid, d.objid) = ('pg_rewrite'::regclass, r.oid)
  where r.ev_class = v.oid and (d.refclassid, d.refobjid) = ('pg_proc'::regclass, p.oid))
where n.nspname = $1 and p.proname::text = $2 and obj_description(p.oid, 'pg_proc') = $3
