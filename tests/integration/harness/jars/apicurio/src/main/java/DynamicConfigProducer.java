package tidemark.tests;

import io.apicurio.common.apps.config.DynamicConfigPropertyList;
import java.util.ArrayList;
import javax.enterprise.context.ApplicationScoped;
import javax.enterprise.inject.Produces;

/** Supplies the list of settings that can change at run time. The tests change none, so it is empty. */
@ApplicationScoped
public class DynamicConfigProducer {
    @Produces
    @ApplicationScoped
    DynamicConfigPropertyList createPropertyList() {
        return new DynamicConfigPropertyList(new ArrayList<>());
    }
}
